"""`mxweave train` as a script. Its source is in python/mxnet/_command/train/."""

import sys

from mxnet._command import main

if __name__ == "__main__" and (status := main(["train", *sys.argv[1:]])):
    sys.exit(status)
