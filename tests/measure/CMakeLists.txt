pvlab_test(measure pvlab_measure)
