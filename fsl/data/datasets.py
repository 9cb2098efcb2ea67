"""The named data sets. To add one, list it here and give it a recipe."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fsl.data import demo, pickles
from fsl.data.download import RemoteFile, unpack
from fsl.data.labels import PARTS, folder_name, read_labelled
from fsl.data.pickles import Item
from fsl.errors import InputError
from fsl.files import read_json

ZENODO = "https://zenodo.org/record/7978538/files"


@dataclass(frozen=True)
class Dataset:
    title: str
    files: tuple[RemoteFile, ...] = ()
    split: str | None = None  # Its list of classes in `splits/`.
    unpickle: Callable[[Path], Iterator[Item]] | None = None
    generate: Callable[[int], Iterator[Item]] | None = None

    def class_parts(self) -> dict[str, str]:
        """The part of each class in the standard split, if there is one."""
        if not self.split:
            return {}
        lists = read_json(Path(__file__).with_name("splits") / f"{self.split}.json")
        return {label: part for part in PARTS for label in lists[part]}

    def write(self, folder: Path, downloads: Path, source: Path | None, per_class: int) -> int:
        """Lay the set out as class folders, from a local copy or a download. Returns its size."""
        written: Counter[str] = Counter()
        downloads.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=downloads) as scratch:
            if self.generate and not source:
                items = self.generate(per_class)
            else:
                items = self._read(self._obtain(source, downloads, Path(scratch)))
            for item in items:
                if per_class and written[item.label] >= per_class:
                    continue
                file = folder / item.part / folder_name(item.label) / item.name
                file.parent.mkdir(parents=True, exist_ok=True)
                if file.exists():
                    file = file.with_stem(f"{file.stem}-{written[item.label]}")
                file.write_bytes(item.file_bytes())
                written[item.label] += 1
        if not written:
            raise InputError(f"{source} holds none of {self.title}'s classes. Check the path.")
        return written.total()

    def _obtain(self, source: Path | None, downloads: Path, scratch: Path) -> Path:
        if not source:
            if not self.files:
                raise InputError(
                    f"{self.title} has no stable address. Give your copy with --images."
                )
            fetched = [file.fetch(downloads) for file in self.files]
            source = fetched[0] if len(fetched) == 1 else downloads
        if not source.exists():
            raise InputError(f"data.source: {source} does not exist. Give --images again.")
        if source.is_dir() or source.suffix.lower() == ".csv":
            return source
        unpack(source, scratch)
        return scratch

    def _read(self, source: Path) -> Iterator[Item]:
        items = self.unpickle(source) if self.unpickle else iter(())
        if first := next(items, None):
            yield first
            yield from items
            return
        standard = self.class_parts()
        for path, label, part in read_labelled(source):
            if not standard or label in standard:
                yield Item(label, path.name, path, "" if standard else part)


_CIFAR100 = RemoteFile(
    "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz", "eb9058c3a382ffc7106e4002c42a8d85"
)
_AIDER = RemoteFile(
    "https://zenodo.org/records/3888300/files/AIDER.zip", "1ad4eb02ed156e8dfa19986ff382e58b"
)
_CUB = RemoteFile(
    "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz",
    "97eceeb196236b17998738112f37df78",
)
_MINI = tuple(
    RemoteFile(f"{ZENODO}/mini-imagenet-cache-{part}.pkl")
    for part in ("train", "validation", "test")
)
_TIERED = tuple(
    RemoteFile(f"{ZENODO}/tiered-imagenet-{part}_{kind}.pkl")
    for part in PARTS
    for kind in ("images_png", "labels")
)

DATASETS = {
    "demo": Dataset("synthetic demo scenes", generate=demo.items),
    "aider": Dataset("AIDER", (_AIDER,)),
    "cdd": Dataset("CDD", split="cdd"),
    "cifar_fs": Dataset("CIFAR-FS", (_CIFAR100,), "cifar_fs", pickles.cifar100),
    "fc100": Dataset("FC100", (_CIFAR100,), "fc100", pickles.cifar100),
    "mini_imagenet": Dataset("miniImageNet", _MINI, "mini_imagenet", pickles.mini_imagenet),
    "tiered_imagenet": Dataset(
        "tieredImageNet", _TIERED, "tiered_imagenet", pickles.tiered_imagenet
    ),
    "cub": Dataset("CUB-200-2011", (_CUB,), "cub"),
}
