//! Who can reach a ledger's directory, and what its file system can do to it.

use super::files::{assert_refused, config, open_at, used};
use crate::{ORDER, drain, one, parse, send};
use fix_throttle::{Ledger, LedgerErrorKind as Kind, ManualClock};
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, lchown, symlink};
use std::process::Command;

#[test]
fn no_name_leads_out_of_the_directory_or_to_anothers_files() {
    let outer = tempfile::tempdir().unwrap();
    let (path, config) = (
        outer.path().join("ledger"),
        parse("limit = [{ name = '../a', rate = '1/d' }, { name = '../b', rate = '99/d', shared = true }]"),
    );
    for name in
        ["../x", "/etc/x", ".", "..", "a", "a.limits.1", "a%2E", "a.", "FIX.4.4:A->B", &"\u{e9}".repeat(32)]
    {
        assert_eq!(drain(&mut open_at(&path, name, &config).unwrap(), ORDER), 1, "{name}");
    }
    assert_eq!(outer.path().read_dir().unwrap().count(), 1);
    for name in ["", " ", "a\0", "a\n", &"x".repeat(65)] {
        assert_refused(&path, name, &config, Kind::Name, "a name is 1 to 64 bytes");
    }
}

#[test]
fn files_are_private_unless_the_directory_is_shared_with_a_group() {
    let outer = tempfile::tempdir().unwrap();
    for (name, directory, files) in [
        ("new", None, 0o600),
        ("a", Some(0o755), 0o600),
        ("b", Some(0o1777), 0o600),
        ("c", Some(0o770), 0o660),
        ("d", Some(0o2750), 0o640),
    ] {
        let path = outer.path().join(name);
        if let Some(mode) = directory {
            fs::create_dir(&path)
                .and_then(|()| fs::set_permissions(&path, Permissions::from_mode(mode)))
                .unwrap();
        }
        open_at(&path, "one", &config()).unwrap();
        assert_eq!(path.metadata().unwrap().mode() & 0o7777, directory.unwrap_or(0o700));
        assert!(
            path.read_dir().unwrap().all(|file| file.unwrap().metadata().unwrap().mode() & 0o777 == files),
            "{name}"
        );
    }
}

#[test]
fn what_is_not_a_plain_file_or_a_directory_is_refused() {
    let folder = used();
    let session = folder.path().join("one.session");
    assert_eq!(
        Ledger::open(&session).unwrap_err().to_string(),
        format!("{}: it is not a directory", session.display())
    );
    symlink(&session, folder.path().join("two.session")).unwrap();
    assert!(Command::new("mkfifo").arg(folder.path().join("three.session")).status().unwrap().success());
    for name in ["two", "three"] {
        assert_eq!(open_at(folder.path(), name, &config()).unwrap_err().kind(), Kind::Damaged);
    }
    assert_eq!(
        Ledger::open_with_clock(folder.path(), &ManualClock::new(0)).unwrap_err().kind(),
        Kind::Format
    );
}

#[test]
#[ignore = "needs root: .ci/ledger runs it"]
fn what_another_user_planted_where_anybody_can_write_is_refused() {
    const NOBODY: Option<u32> = Some(65_534);
    let folder = used();
    let session = folder.path().join("one.session");
    chown(&session, NOBODY, None).unwrap();
    assert!(open_at(folder.path(), "one", &config()).is_ok(), "only the user can have put it there");
    fs::set_permissions(folder.path(), Permissions::from_mode(0o1777)).unwrap();
    assert_refused(folder.path(), "one", &config(), Kind::Planted, "one.session: it belongs to user 65534");

    let [theirs, link, ours] = ["theirs", "link", "ours"].map(|name| folder.path().join(name));
    [&theirs, &ours].into_iter().for_each(|path| fs::create_dir(path).unwrap());
    symlink(&ours, &link).unwrap();
    [&theirs, &link].into_iter().for_each(|path| lchown(path, NOBODY, NOBODY).unwrap());
    fs::set_permissions(&theirs, Permissions::from_mode(0o770)).unwrap();
    for path in [theirs.clone(), theirs.join("inside"), link] {
        assert_eq!(Ledger::open(path).unwrap_err().kind(), Kind::Planted);
    }
    assert_eq!([&theirs, &ours].map(|path| path.read_dir().unwrap().count()), [0, 0]);
    chown(&theirs, None, Some(0)).unwrap();
    assert!(Ledger::open(&theirs).is_ok(), "it is shared with a group of ours");
}

#[test]
#[ignore = "needs root and mounts of its own: .ci/ledger runs it"]
fn a_full_disk_is_an_error_and_harms_no_running_session() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path();
    assert!(
        Command::new("mount")
            .args(["-t", "tmpfs", "-o", "size=1m", "tmpfs"])
            .arg(path)
            .status()
            .unwrap()
            .success()
    );
    let mut running = open_at(path, "one", &config()).unwrap();
    send(&mut open_at(path, "two", &one("rate = '9/d'")).unwrap(), ORDER, 6);
    assert!(fs::write(path.join("filler"), vec![1; 1 << 20]).is_err());

    for session in ["two", "three"] {
        assert_refused(path, session, &one("rate = '9/d'"), Kind::Io, "No space left");
    }
    assert_eq!(running.controller().unwrap().try_reload(&config()).unwrap_err().kind(), Kind::Io);
    assert_eq!(drain(&mut running, ORDER), 9);
    fs::remove_file(path.join("filler")).unwrap();
    assert_eq!(drain(&mut open_at(path, "two", &one("rate = '9/d'")).unwrap(), ORDER), 3);
    assert!(Command::new("umount").arg("--lazy").arg(path).status().unwrap().success());
}
