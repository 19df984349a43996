"""The binary files of Nordic's, ST's and Joulescope's software."""
