pvlab_test(report pvlab_lab)
