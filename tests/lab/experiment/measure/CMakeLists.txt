pvlab_test(measure pvlab_lab)
