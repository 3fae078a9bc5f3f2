pvlab_test(hypervisor pvlab_lab)
