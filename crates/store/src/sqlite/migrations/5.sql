UPDATE linklet_format SET format = max(format, 3), oldest_reader = max(oldest_reader, 2);

-- Format 2 kept the hash of a key with few rights in a column of its own. The triggers convert what
-- a process of that format still writes during an upgrade.
UPDATE keys SET (hash, narrowed_hash) = (narrowed_hash, NULL) WHERE narrowed_hash IS NOT NULL;

CREATE TRIGGER convert_new_key AFTER INSERT ON keys WHEN new.narrowed_hash IS NOT NULL BEGIN
    UPDATE keys SET (hash, narrowed_hash) = (narrowed_hash, NULL) WHERE id = new.id;
END;

CREATE TRIGGER convert_changed_key AFTER UPDATE ON keys WHEN new.narrowed_hash IS NOT NULL BEGIN
    UPDATE keys SET (hash, narrowed_hash) = (narrowed_hash, NULL) WHERE id = new.id;
END;
