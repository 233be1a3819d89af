-- The forms that have lately spent a limited visit. Rows are purged after a minute.
CREATE TABLE tickets (
    id      TEXT NOT NULL,
    ticket  INTEGER NOT NULL,
    used_at INTEGER NOT NULL,
    PRIMARY KEY (id, ticket)
) STRICT;
