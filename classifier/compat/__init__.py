"""The results of cso-classifier, computed from the matches that paperwire ranks."""
