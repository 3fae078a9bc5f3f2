pvlab_test(options pvlab_lab)
