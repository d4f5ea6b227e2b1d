-- This goes on in the background. Until it reaches a part, a search reads that part's payloads.

ALTER TABLE events {{.OnCluster}} MATERIALIZE COLUMN mentions, MATERIALIZE INDEX by_mention;
