pvlab_test(study pvlab_study)
