-- A link's counts are removed after the link, and no longer by a copy of its purge time.
UPDATE stats SET purge_at = NULL WHERE purge_at IS NOT NULL;
