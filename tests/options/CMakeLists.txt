pvlab_test(options pvlab_options)
