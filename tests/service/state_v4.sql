-- ach.sqlite as the code of commit 924c622 wrote it.
BEGIN TRANSACTION;
CREATE TABLE choices (user TEXT PRIMARY KEY, options TEXT NOT NULL);
CREATE TABLE classes (name TEXT PRIMARY KEY, code TEXT UNIQUE, data TEXT);
INSERT INTO "classes" VALUES('monday','AAAA-2222','{"name":"monday","title":"Monday","repository":"courses","folder":"vectors","code":"AAAA-2222","commits":["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"],"images":[{"name":"vectors:1","pin":"0123456789abcdef","newest":false}],"every_image":[{"name":"vectors:1","pin":"0123456789abcdef","newest":false}],"ref":null,"syllabus":null,"lessons":[],"gpus":null,"exclusive":false,"instructors":[],"link_open":true,"roster_only":false,"class_only":false,"hold_solutions":true,"released":[],"moves":{},"preparation":null,"ended":false}');
INSERT INTO "classes" VALUES('open','BBBB-3333','{"name":"open","title":"Open","repository":"courses","folder":"vectors","code":"BBBB-3333","commits":["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"],"images":[{"name":"vectors:1","pin":"0123456789abcdef","newest":false}],"every_image":[{"name":"vectors:1","pin":"0123456789abcdef","newest":false}],"ref":null,"syllabus":null,"lessons":[],"gpus":null,"exclusive":false,"instructors":[],"link_open":true,"roster_only":false,"class_only":false,"hold_solutions":false,"released":[],"moves":{},"preparation":null,"ended":false}');
CREATE TABLE events (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            class TEXT, time REAL, actor TEXT, kind TEXT, learner TEXT, text TEXT
        );
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE leases (
            holder TEXT NOT NULL,
            user TEXT NOT NULL,
            uuid TEXT,
            name TEXT NOT NULL,
            exclusive INTEGER NOT NULL
        , groups TEXT NOT NULL DEFAULT '[]');
CREATE TABLE logins (user TEXT PRIMARY KEY, password TEXT, hash TEXT, origin TEXT);
INSERT INTO "logins" VALUES('admin','adminpasswd2',NULL,NULL);
INSERT INTO "logins" VALUES('ada','adaslipword3',NULL,'monday');
INSERT INTO "logins" VALUES('bo',NULL,'scrypt$5cdcdbc5ac152c88df61fd5ea01451f8$d07662b3c6726d7e7d3bec8f1250c529fc65dbf31dc14c86045eac6ad07c6004c9904734e66dec38497633d601dc36e24f8b609a262b80288e13b01f5d6477b0','monday');
INSERT INTO "logins" VALUES('cy','cyslipword55',NULL,'');
INSERT INTO "logins" VALUES('walker',NULL,'scrypt$d87dcfcd40274b99b051cdb3508e6b45$735f4f2ce2dafdd98c88e6f6a0595dc7f97ddf8ad4b65985bdaaeaf4fafab96d6c873e4972e4e2b4db65049de7156a64fda9376395b327f745fa416cc0959510','open');
CREATE TABLE members (class TEXT, user TEXT, data TEXT, PRIMARY KEY (class, user));
INSERT INTO "members" VALUES('monday','ada','{"name":"ada","rostered":true,"joined":false,"removed":false,"commit":null,"image":null,"released":[],"hand":null,"lesson":null,"has_commit":null,"failure":null}');
INSERT INTO "members" VALUES('monday','bo','{"name":"bo","rostered":true,"joined":false,"removed":false,"commit":null,"image":null,"released":[],"hand":null,"lesson":null,"has_commit":null,"failure":null}');
INSERT INTO "members" VALUES('open','walker','{"name":"walker","rostered":false,"joined":true,"removed":false,"commit":null,"image":null,"released":[],"hand":null,"lesson":null,"has_commit":null,"failure":null}');
CREATE TABLE outages (uuid TEXT PRIMARY KEY, kind TEXT NOT NULL, detail TEXT NOT NULL);
CREATE TABLE progress (
            class TEXT, user TEXT, lesson TEXT, data TEXT, PRIMARY KEY (class, user, lesson)
        );
CREATE TABLE queue (
            place INTEGER PRIMARY KEY AUTOINCREMENT,
            holder TEXT NOT NULL UNIQUE,
            user TEXT NOT NULL,
            need TEXT NOT NULL,
            groups TEXT NOT NULL
        );
CREATE TABLE releases (id INTEGER PRIMARY KEY AUTOINCREMENT, folder TEXT, data TEXT);
CREATE TABLE runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            repository TEXT, folder TEXT, ended INTEGER NOT NULL DEFAULT 0, data TEXT
        );
CREATE TABLE seats (
            id TEXT PRIMARY KEY,
            user TEXT NOT NULL,
            server TEXT NOT NULL,
            workspace TEXT NOT NULL UNIQUE,
            token_hash TEXT NOT NULL,
            launch TEXT NOT NULL,
            revision TEXT,
            closing INTEGER NOT NULL DEFAULT 0, phase TEXT NOT NULL DEFAULT '',
            UNIQUE (user, server)
        );
CREATE TABLE visits (
            seat TEXT, class TEXT, user TEXT, server TEXT, visitor TEXT, until REAL,
            PRIMARY KEY (seat, visitor)
        );
CREATE INDEX seats_by_token ON seats (token_hash);
CREATE INDEX members_by_user ON members (user);
CREATE INDEX events_by_kind ON events (class, kind);
CREATE INDEX runs_by_tutorial ON runs (repository, folder);
CREATE INDEX unfinished_runs ON runs (id) WHERE NOT ended;
DELETE FROM "sqlite_sequence";
COMMIT;
PRAGMA user_version = 4;
