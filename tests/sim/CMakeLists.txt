pvlab_test(sim pvlab_experiment pvlab_options)
