-- Clicks that are not yet folded into their links' counts.
CREATE TABLE packs (
    name  TEXT NOT NULL PRIMARY KEY,
    bytes BLOB NOT NULL
) STRICT;

-- The clicks of a row of buckets, by the quarter of an hour.
CREATE TABLE quarters (
    id     TEXT NOT NULL,
    day    INTEGER NOT NULL,
    packed BLOB NOT NULL,
    PRIMARY KEY (id, day)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER delete_quarters AFTER DELETE ON buckets BEGIN
    DELETE FROM quarters WHERE id = old.id AND day = old.day;
END;

-- An index over clicked by the hash of the owner, which is -1 where it is not known.
CREATE TABLE clicked_owners (
    id       TEXT NOT NULL PRIMARY KEY,
    owner    INTEGER NOT NULL,
    last_day INTEGER
) STRICT, WITHOUT ROWID;

INSERT INTO clicked_owners SELECT id, -1, last_day FROM clicked;

CREATE INDEX clicked_by_owner ON clicked_owners (owner, last_day);

CREATE TRIGGER index_clicked AFTER INSERT ON clicked BEGIN
    INSERT INTO clicked_owners VALUES (new.id, -1, new.last_day);
END;

CREATE TRIGGER reindex_clicked AFTER UPDATE ON clicked WHEN new.last_day IS NOT old.last_day BEGIN
    UPDATE clicked_owners SET last_day = new.last_day WHERE id = new.id;
END;

CREATE TRIGGER unindex_clicked AFTER DELETE ON clicked BEGIN
    DELETE FROM clicked_owners WHERE id = old.id;
END;
