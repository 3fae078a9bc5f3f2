pvlab_test(workloads pvlab_lab)
