name: regressor
method: kernel_ridge # ridge, pls, or svr (with ReliefF)
components: null # of PLS; null chooses them by cross-indexing
