pvlab_test(sim pvlab_lab)
