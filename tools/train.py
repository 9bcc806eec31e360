"""`mmgauss train`, where OpenMMLab's users look for it."""

import sys

from mmgauss.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
