pvlab_test(study pvlab_lab)
