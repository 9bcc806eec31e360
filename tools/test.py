"""`mmgauss test`, where OpenMMLab's users look for it."""

import sys

from mmgauss.cli import main

if __name__ == "__main__":
    sys.exit(main(["test", *sys.argv[1:]]))
