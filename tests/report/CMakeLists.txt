pvlab_test(report pvlab_report)
