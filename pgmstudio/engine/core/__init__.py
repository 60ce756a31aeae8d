"""What every layer needs: errors, progress, options, files and compiled kernels."""
