-- Rows are only ever added. Lists of numbers, facts and inquiries are JSON.

CREATE TABLE testbed (
    id       INTEGER PRIMARY KEY,
    os       TEXT NOT NULL,
    arch     TEXT NOT NULL,
    profile  TEXT NOT NULL,
    features TEXT NOT NULL,
    flags    TEXT NOT NULL,
    label    TEXT NOT NULL,
    UNIQUE (os, arch, profile, features, flags, label)
) STRICT;

CREATE TABLE visit (
    id          INTEGER PRIMARY KEY,
    key         TEXT NOT NULL UNIQUE,
    testbed     INTEGER NOT NULL REFERENCES testbed,
    commit_hash TEXT NOT NULL,
    rustc       TEXT NOT NULL,
    cpu         TEXT NOT NULL,
    stored_at   TEXT NOT NULL
) STRICT;

CREATE TABLE target (
    visit   INTEGER NOT NULL REFERENCES visit,
    name    TEXT NOT NULL,
    build   TEXT,
    entries TEXT NOT NULL
) STRICT;

CREATE TABLE measurement (
    id           INTEGER PRIMARY KEY,
    visit        INTEGER NOT NULL REFERENCES visit,
    benchmark    TEXT NOT NULL,
    build        TEXT NOT NULL,
    reference    TEXT,
    sample_size  INTEGER NOT NULL,
    pinned       INTEGER NOT NULL,
    wall_seconds REAL NOT NULL,
    cpu_seconds  REAL NOT NULL,
    facts        TEXT NOT NULL,
    inquiry      TEXT
) STRICT;

CREATE TABLE samples (
    measurement      INTEGER NOT NULL REFERENCES measurement,
    metric           TEXT NOT NULL,
    unit             TEXT NOT NULL,
    higher_is_better INTEGER NOT NULL,
    build_values     TEXT NOT NULL CHECK (json_array_length(build_values) > 0),
    reference_values TEXT NOT NULL,
    distribution     TEXT NOT NULL
) STRICT;

CREATE TABLE failure (
    visit     INTEGER NOT NULL REFERENCES visit,
    target    TEXT,
    benchmark TEXT,
    stage     TEXT NOT NULL,
    message   TEXT NOT NULL
) STRICT;

CREATE INDEX target_of_visit ON target (visit);
CREATE INDEX measurement_of_visit ON measurement (visit);
CREATE INDEX samples_of_measurement ON samples (measurement);
CREATE INDEX failure_of_visit ON failure (visit);

-- "btrl", which tells our databases from others.
PRAGMA application_id = 0x6274726c;
