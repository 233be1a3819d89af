-- An index over the links that are not public. A real index would have to read every link first.
CREATE TABLE internal_links (
    created_at INTEGER NOT NULL,
    code       TEXT NOT NULL,
    PRIMARY KEY (created_at, code)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER index_internal AFTER INSERT ON links WHEN instr(new.requires, '"audience"') BEGIN
    INSERT INTO internal_links VALUES (new.created_at, new.code);
END;

CREATE TRIGGER unindex_internal AFTER DELETE ON links WHEN instr(old.requires, '"audience"') BEGIN
    DELETE FROM internal_links WHERE created_at = old.created_at AND code = old.code;
END;

CREATE TRIGGER reindex_internal AFTER UPDATE ON links WHEN new.requires != old.requires BEGIN
    DELETE FROM internal_links WHERE created_at = old.created_at AND code = old.code;
    INSERT INTO internal_links SELECT new.created_at, new.code WHERE instr(new.requires, '"audience"');
END;
