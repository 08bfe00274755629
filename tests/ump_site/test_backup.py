"""Backups of one store, restored by real commands into others."""

import secrets
import zipfile

import boto3
import pytest
from moto.server import ThreadedMotoServer

from calibration.core.errors import InputError
from tests.stack import Stack, company_stack, needs_servers
from ump_site.backup import archive

ALL_ROWS = (
    "from ump_site.backup.tables import tables\n"
    "for table in tables(): print(list(table._base_manager.order_by('pk').values_list()))"
)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("source"))
    stack.python("from tests.ump_site.history import build; build()")
    stack.json("backup", stack.folder / "backup.zip")
    return stack


@pytest.fixture
def bucket():
    """The variables that point a store at a bucket of a mock S3 server on loopback."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url, key = "http://{}:{}".format(*server.get_host_and_port()), secrets.token_hex()
    client = boto3.client("s3", "us-east-1", endpoint_url=url, aws_access_key_id=key, aws_secret_access_key=key)
    client.create_bucket(Bucket="draws")
    yield {
        "UMP_S3_BUCKET": "draws",
        "UMP_S3_PREFIX": "ump",
        "UMP_S3_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": key,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    server.stop()


@needs_servers
def test_a_store_moves_to_postgresql_and_s3_works_there_and_moves_back(source, bucket, tmp_path):
    with company_stack(tmp_path / "company", **bucket) as company:
        assert company.json("restore", source.folder / "backup.zip") == source.json("verify_history")
        assert company.python(ALL_ROWS) == source.python(ALL_ROWS)
        assert "queued" in company.json("calibrate", "brand")["version"]["absorbed_tests"]
        assert not (company.folder / "data" / "files").exists()
        with pytest.raises(Exception, match="append-only"):
            company.query("DELETE FROM calibration_logentry")
        company.json("backup", tmp_path / "second.zip")
        embedded = Stack(tmp_path / "embedded")
        assert embedded.json("restore", tmp_path / "second.zip") == company.json("verify_history")


def test_a_backup_is_private_and_never_overwrites(source):
    path = source.folder / "backup.zip"
    assert path.stat().st_mode & 0o777 == 0o600
    for arguments, says in ((["backup", path], "already exists"), (["restore", path], "not empty")):
        done = source.run(*arguments)
        assert (done.returncode, says in done.stderr) == (2, True)


@pytest.mark.parametrize("member", ["files/../outside", "files/blobs/../../outside", "/outside", "secret_key"])
def test_a_backup_cannot_write_outside_the_file_store(db, tmp_path, member):
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as backup:
        backup.writestr("ump.sqlite3", b"")
        backup.writestr(member, b"x")
    with pytest.raises(InputError, match="foreign file"):
        archive.restore_backup(tmp_path / "backup.zip")


def test_a_damaged_backup_restores_nothing_and_a_whole_one_still_can(source, tmp_path):
    whole, target = (source.folder / "backup.zip").read_bytes(), Stack(tmp_path)
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + bytes(8) + whole[middle + 8 :]):
        (tmp_path / "damaged.zip").write_bytes(damaged)
        done = target.run("restore", tmp_path / "damaged.zip")
        assert (done.returncode, "Nothing was restored" in done.stderr) == (2, True), done.stderr
    assert target.json("restore", source.folder / "backup.zip")["intact"]
