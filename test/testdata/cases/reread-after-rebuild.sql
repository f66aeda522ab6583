-- what: MySQL stores each value anew when it copies a table, which zeroes impossible dates and computes generated columns in the session's zone
-- servers: mysql mariadb
SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00';
CREATE TABLE lax (id INT PRIMARY KEY, born DATE, bio TEXT, FULLTEXT (bio));
INSERT INTO lax VALUES (1, '2023-02-30', 'a'), (2, '2023-02-28', 'b');
CREATE TABLE strict (id INT PRIMARY KEY, born DATETIME, bio TEXT, FULLTEXT (bio));
INSERT INTO strict VALUES (1, '1987-00-00 01:02:03', 'a');
CREATE TABLE visits (id INT PRIMARY KEY, seen TIMESTAMP NULL, day DATE AS (DATE(seen)) STORED);
INSERT INTO visits (id, seen) VALUES (1, '2020-01-01 23:00:00');
CREATE TABLE posts (id INT PRIMARY KEY, seen TIMESTAMP NULL, hour INT AS (HOUR(seen)) STORED, body TEXT, FULLTEXT (body));
INSERT INTO posts (id, seen) VALUES (1, '2020-01-01 23:00:00');
-- @stream
SET sql_mode = '';
OPTIMIZE TABLE visits, lax;
SET sql_mode = 'TRADITIONAL', time_zone = '+03:00';
OPTIMIZE TABLE strict, posts;
ALTER TABLE visits ALGORITHM=COPY;
