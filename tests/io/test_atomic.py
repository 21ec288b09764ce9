import bz2
import errno
import gzip
import io
import lzma
import os
import subprocess
import sys
import threading

import pytest

from w2v import KeyedVectors
from w2v._io.atomic import atomic_write, check_writable
from w2v._io.opening import open_binary
from w2v._io.urls import without_file_scheme

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


def write(target, data=b"new"):
    with atomic_write(target) as file:
        file.write(data)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def python(code, *args, **options):
    preamble = "import os, sys; from w2v._io.atomic import atomic_write\n"
    return subprocess.run([sys.executable, "-c", preamble + code, *map(str, args)], **options)


def test_old_contents_last_until_the_end(tmp_path):
    path = tmp_path / "file"
    write(path, b"old")
    with atomic_write(str(path)) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
    assert contents(tmp_path) == {"file": b"new"}


@pytest.mark.parametrize("name", ["file", "file.gz"])
def test_failure_keeps_the_old_file_and_leaves_nothing(tmp_path, name):
    (tmp_path / name).write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / name) as file:
        file.write(b"x" * 3_000_000)
        raise KeyboardInterrupt
    assert contents(tmp_path) == {name: b"old"}


@posix
def test_running_out_of_room_is_a_clear_error(tmp_path):
    import resource

    path = tmp_path / "file"
    path.write_bytes(b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match=r"no room to write .*file.*previous file is unchanged"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            write(path, b"x" * 5000)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == {"file": b"old"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_device_keeps_its_error_number():
    with pytest.raises(OSError, match="no room") as caught:
        write("/dev/full")
    assert caught.value.errno == errno.ENOSPC


KILLED = """
with atomic_write(sys.argv[1]) as file:
    file.write(b"half"); file.flush(); os.kill(os.getpid(), 9)
"""


@posix
def test_a_killed_writer_leaves_the_old_file_and_a_hidden_draft(tmp_path):
    write(tmp_path / "file", b"old")
    assert python(KILLED, tmp_path / "file").returncode == -9
    (draft,) = tmp_path.glob(".file.w2v-draft-*")
    assert contents(tmp_path) == {"file": b"old", draft.name: b"half"}


@posix
def test_a_new_file_follows_the_umask_and_a_draft_is_as_private_as_its_file(tmp_path):
    (tmp_path / "plain").touch()
    write(path := tmp_path / "file")
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode
    path.chmod(0o600)
    with atomic_write(path) as draft:
        assert os.fstat(draft.fileno()).st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("platform", "name", "path"),
    [
        ("win32", "file:///C:/data/model", "C:/data/model"),
        ("win32", "file://C:\\data\\model", "C:\\data\\model"),
        ("linux", "file:///C:/data/model", "/C:/data/model"),
        ("win32", "s3://bucket/model", "s3://bucket/model"),
    ],
)
def test_a_file_url_may_name_a_drive(monkeypatch, platform, name, path):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        found = without_file_scheme(name)
    assert found == path


def test_two_writers_do_not_disturb_each_other(tmp_path):
    with atomic_write(tmp_path / "file") as slow:
        slow.write(b"slow")
        slow.flush()
        write(tmp_path / "file", b"quick")
    assert contents(tmp_path) == {"file": b"slow"}


@posix
def test_links_and_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_bytes(b"old")
    real.chmod(0o640)
    link.symlink_to(real)
    write(link)
    assert link.is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"new", 0o640)


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".BZ2", bz2), (".xz", lzma)])
def test_the_name_picks_the_compression(tmp_path, suffix, module):
    write(tmp_path / f"file{suffix}")
    assert module.decompress((tmp_path / f"file{suffix}").read_bytes()) == b"new"


def test_zstandard_and_file_urls(tmp_path):
    write(f"file://{tmp_path}/file.zst")
    assert (tmp_path / "file.zst").read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    with open_binary(tmp_path / "file.zst") as file:
        assert file.read() == b"new"


def test_open_files_stay_open():
    buffer = io.BytesIO()
    text = io.TextIOWrapper(buffer)
    text.write("first ")
    write(text, b"second ")
    write(buffer, b"third")
    assert buffer.getvalue() == b"first second third"


@posix
def test_a_pipe_is_written_in_place(tmp_path):
    pipe, received = tmp_path / "pipe", []
    os.mkfifo(pipe)
    check_writable(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()))
    reader.start()
    write(pipe)
    reader.join()
    assert received == [b"new"] and pipe.is_fifo()


@posix
def test_standard_output_may_be_a_file_that_is_appended_to(tmp_path):
    (tmp_path / "log").write_bytes(b"0")
    code = (
        "print(1, end='')\nwith atomic_write('/dev/stdout') as f: f.write(b'2')\nprint(3, end='')"
    )
    with open(tmp_path / "log", "ab") as log:
        python(code, stdout=log, check=True)
    assert contents(tmp_path) == {"log": b"0123"}


@pytest.mark.parametrize("attempt", [check_writable, write])
def test_bad_targets_are_refused(tmp_path, attempt):
    for target, error, message in [
        (tmp_path / "missing" / "file", FileNotFoundError, "missing"),
        (tmp_path, IsADirectoryError, "folder"),
        (f"{tmp_path}/new/", IsADirectoryError, "folder"),
        (tmp_path / ("x" * 300), OSError, "xxx"),
        ("", FileNotFoundError, "empty"),
        ("http://localhost/model", ValueError, "HTTP"),
        ("nosuch://model", NotImplementedError, "nosuch"),
        (io.StringIO(), TypeError, "'wb'"),
        (io.BufferedReader(io.BytesIO()), OSError, "'wb'"),
        (None, TypeError, "NoneType"),
    ]:
        with pytest.raises(error, match=message):
            attempt(target)
    assert contents(tmp_path) == {}


def test_checking_changes_nothing(tmp_path):
    (tmp_path / "old").write_bytes(b"old")
    check_writable(tmp_path / "old")
    check_writable(tmp_path / "new.gz")
    assert contents(tmp_path) == {"old": b"old"}


def test_a_file_that_windows_holds_is_a_clear_error(tmp_path, monkeypatch):
    def refuse(draft, final):
        error = PermissionError(errno.EACCES, "Access is denied", draft, None, final)
        error.winerror = 5
        raise error

    write(tmp_path / "file", b"old")
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(PermissionError, match=r"open or mapped.*mmap"):
        write(tmp_path / "file")
    assert contents(tmp_path) == {"file": b"old"}


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_vectors_can_be_appended_to_a_compressed_file(tmp_path, suffix):
    vectors, path = KeyedVectors(2), tmp_path / f"vectors{suffix}"
    vectors.add_vectors(["a"], [[1.0, 2.0]])
    vectors.save_word2vec_format(path, total_vec=2)
    vectors.save_word2vec_format(path, prefix="more_", append=True, write_header=False)
    assert KeyedVectors.load_word2vec_format(path).index_to_key == ["a", "more_a"]
