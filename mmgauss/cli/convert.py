"""Turn YOLO OBB labels, COCO polygons or SSDD's XML into DOTA label files, one for each image.

The format is told by the files: .json is COCO, .xml is SSDD and .txt is YOLO OBB. Nothing is written unless all of them
can be read.

examples:
  mmgauss convert yolo/labels/train ships/train/labelTxt --images yolo/images/train --classes ship boat
  mmgauss convert instances.json ships/train/labelTxt
  mmgauss convert RBox_SSDD/voc_style/Annotations_train data/ssdd/train/labelTxt
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from mmgauss.cli._scenes import add_classes, add_output_options, classes_of, progress, warn
from mmgauss.errors import InputError
from mmgauss.files import atomic, refuse_existing
from mmgauss.scenes.convert import Converted, from_coco, from_ssdd, from_yolo, yolo_classes, yolo_images
from mmgauss.scenes.labels import label_files, subfolder
from mmgauss.scenes.text import files_by_name


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("labels", type=Path, metavar="LABELS", help="a COCO .json file, or a folder of .xml or .txt files")
    add("out", type=Path, metavar="OUT", help="folder for the label files, usually called labelTxt")
    add("--images", type=Path, metavar="FOLDER", help="YOLO's images (default: LABELS with 'images' for 'labels')")
    add_classes(parser, default="for YOLO's numbers, from the nearest data set YAML or classes.txt")
    add_output_options(parser)


def _read(args: Namespace) -> Converted:
    source = subfolder(args.labels, "labels", "annotations") or args.labels
    xml = {source.stem: source} if source.suffix.lower() == ".xml" else {}
    if source.suffix.lower() == ".json" or xml or (xml := files_by_name(source, {".xml"})):
        if args.classes or args.images:
            raise InputError("--classes and --images are for YOLO labels; COCO and XML files name their classes")
        return from_ssdd(xml) if xml else from_coco(source)
    if not label_files(source):
        raise InputError(f"{source} holds no .txt or .xml files: name the folder that does, or a .json file")
    if source.resolve() == args.out.resolve():
        raise InputError(f"the result would replace the labels in {source}: choose another OUT")
    classes = dict(enumerate(names)) if (names := classes_of(args)) else yolo_classes(source)
    return from_yolo(source, args.images or yolo_images(source), classes)


def run(args: Namespace) -> None:
    texts, notes = _read(args)
    files = {args.out / f"{name}.txt": text for name, text in texts.items()}
    if not args.overwrite:
        refuse_existing(*files)
    for path, text in progress(files.items()):
        with atomic(path) as draft:
            draft.write_bytes(text.encode())
    warn(notes)
    objects = sum(text.count("\n") for text in texts.values())
    figures = {"files": len(files), "objects": objects, "notes": notes}
    print(json.dumps(figures, indent=1) if args.json else f"{objects} objects in {len(files)} files in {args.out}")
