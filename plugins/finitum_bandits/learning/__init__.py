"""The built-in bandits and the simulator, as kernels. Their modules import numba."""
