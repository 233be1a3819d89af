-- What imports last said of a link.
CREATE TABLE baselines (
    created_at INTEGER NOT NULL,
    code       TEXT NOT NULL,
    baselines  TEXT NOT NULL,
    PRIMARY KEY (created_at, code)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER delete_baselines AFTER DELETE ON links BEGIN
    DELETE FROM baselines WHERE created_at = old.created_at AND code = old.code;
END;

-- How many of a row of visits were spent where the link came from.
CREATE TABLE imported_visits (
    id    TEXT NOT NULL PRIMARY KEY,
    spent INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TRIGGER delete_imported_visits AFTER DELETE ON visits BEGIN
    DELETE FROM imported_visits WHERE id = old.id;
END;
