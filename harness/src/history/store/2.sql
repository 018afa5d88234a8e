-- Of all the record's rows, as `checksum.rs` makes it. A record with none is damaged.
ALTER TABLE visit ADD COLUMN checksum BLOB;

-- git's hashes of the data branch's files that were found sound, so that each is read once.
CREATE TABLE sound_file (
    path TEXT PRIMARY KEY,
    hash TEXT NOT NULL
) STRICT, WITHOUT ROWID;
