//! Tests of the archive's hash chain, its verification and its recovery from a crash.

use tempfile::TempDir;

use super::*;

fn document(number: u8) -> NewDocument {
    let report = ReportId(uuid::Uuid::from_u128(number.into()));
    let file = format!("documents/plant/{number}.pdf");
    NewDocument {
        report,
        file,
        content: vec![number; 100],
        at: Timestamp::YEAR_2000,
        known_entries: 0,
    }
}

fn archive_of_three() -> (TempDir, Archive) {
    let folder = TempDir::new().unwrap();
    let archive = Archive(folder.path().join("archive"));
    (1..=3).for_each(|number| drop(archive.add(&document(number)).unwrap()));
    (folder, archive)
}

fn edit_lines(archive: &Archive, edit: impl FnOnce(&mut Vec<String>)) {
    let path = archive.0.join(MANIFEST);
    let mut lines: Vec<_> =
        fs::read_to_string(&path).unwrap().split_inclusive('\n').map(str::to_owned).collect();
    edit(&mut lines);
    fs::write(path, lines.concat()).unwrap();
}

fn faults(archive: &Archive) -> String {
    archive.verify(None).unwrap().faults.join("\n")
}

#[test]
fn concurrent_writers_add_each_document_once_and_read_only() {
    let (_folder, archive) = archive_of_three();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (1..=20).for_each(|number| drop(archive.add(&document(number)).unwrap()))
            });
        }
    });
    assert_eq!((archive.verify(None).unwrap().end.entries, faults(&archive)), (20, String::new()));
    assert!(fs::metadata(archive.0.join(document(7).file)).unwrap().permissions().readonly());
    let other = NewDocument { content: vec![0], ..document(7) };
    assert!(archive.add(&other).unwrap_err().to_string().contains("other content"));
}

#[test]
fn every_kind_of_damage_is_found() {
    fn remove(archive: &Archive, file: &str) {
        fs::remove_file(archive.0.join(file)).unwrap();
    }
    let damages: [(fn(&Archive), _); 10] = [
        (|archive| remove(archive, &document(2).file), "2.pdf\" is missing"),
        (
            |archive| {
                remove(archive, &document(2).file);
                fs::write(archive.0.join(document(2).file), "other").unwrap();
            },
            "2.pdf\" was changed",
        ),
        (
            |archive| fs::write(archive.0.join(document(9).file), "new").unwrap(),
            "9.pdf\" is not in the manifest",
        ),
        (|archive| edit_lines(archive, |lines| lines.swap(0, 1)), "does not follow"),
        (|archive| edit_lines(archive, |lines| drop(lines.remove(1))), "does not follow"),
        (
            |archive| edit_lines(archive, |lines| lines[0] = lines[0].replace("2000-", "2001-")),
            "does not follow",
        ),
        (
            |archive| edit_lines(archive, |lines| lines[2] = lines[2].replace("2000-", "2001-")),
            "an entry was changed",
        ),
        (
            |archive| {
                edit_lines(archive, |lines| lines.truncate(2));
                remove(archive, &document(3).file);
            },
            "cut short: it has 2 entries of 3",
        ),
        (|archive| remove(archive, MANIFEST), "it has 0 entries of 3"),
        (|archive| remove(archive, HEAD), "`head` is missing"),
    ];
    for (damage, found) in damages {
        let (_folder, archive) = archive_of_three();
        damage(&archive);
        assert!(faults(&archive).contains(found), "{found}: {}", faults(&archive));
        // A later write must not cover it up.
        archive.add(&document(4)).ok();
        assert_ne!(faults(&archive), "", "{found}");
    }
}

#[test]
fn a_hash_kept_elsewhere_detects_a_rolled_back_archive() {
    let (_first, longer) = archive_of_three();
    let (_second, shorter) = archive_of_three();
    let noted = longer.add(&document(4)).unwrap();
    longer.add(&document(5)).unwrap();
    assert_eq!(
        [&longer, &shorter].map(|archive| archive.verify(Some(&noted.hash)).unwrap().faults.len()),
        [0, 1]
    );
    assert!(shorter.add(&NewDocument { known_entries: 5, ..document(6) }).is_err());
}

#[test]
fn repeating_an_interrupted_write_finishes_it() {
    for kept in [0, 5, 60, usize::MAX] {
        let (_folder, archive) = archive_of_three();
        let head = fs::read(archive.0.join(HEAD)).unwrap();
        let link = archive.add(&document(4)).unwrap();
        fs::write(archive.0.join(HEAD), head).unwrap();
        edit_lines(&archive, |lines| lines[3] = lines[3].chars().take(kept).collect());
        assert_eq!((archive.add(&document(4)).unwrap(), faults(&archive)), (link, String::new()));
    }
}
