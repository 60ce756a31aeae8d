"""Models of expression levels: biclusters, promoter motifs and module networks."""
