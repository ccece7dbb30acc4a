"""The library's tables. docs/library.md describes them.

Tables are only ever added, and never changed. So a migration cannot harm what is stored, and an older file can be read
as it is, beside empty stand-ins for the tables that it lacks. `{0}` is the database that gets them.
"""

LIBRARY_FORMAT = 2  # it rises when earlier releases must refuse the file, as they would not erase its words
PARAGRAPH_BITS = 24  # a paragraph's id is its speaker's, followed by this many bits that count their paragraphs

_PARAGRAPHS_OF_OLD = f"BETWEEN old.id << {PARAGRAPH_BITS} AND ((old.id + 1) << {PARAGRAPH_BITS}) - 1"

ADDITIONS = {  # a file that has the first table of a group has the whole group
    "people": (
        "CREATE TABLE {0}.people (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
        """CREATE TABLE {0}.enrolments (
        id INTEGER PRIMARY KEY AUTOINCREMENT, person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        seconds REAL NOT NULL, speech BLOB NOT NULL)""",
        """CREATE TABLE {0}.voiceprints (
        enrolment INTEGER NOT NULL REFERENCES enrolments ON DELETE CASCADE, fingerprint TEXT NOT NULL,
        evidence BLOB NOT NULL, PRIMARY KEY (enrolment, fingerprint))""",
        """CREATE TABLE {0}.recordings (
        id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL, engine TEXT NOT NULL, fingerprint TEXT NOT NULL,
        size INTEGER NOT NULL, modified INTEGER NOT NULL, duration REAL NOT NULL, UNIQUE (path, engine))""",
        """CREATE TABLE {0}.speakers (
        id INTEGER PRIMARY KEY, recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
        voiceprint BLOB NOT NULL, turns BLOB NOT NULL, evidence BLOB NOT NULL)""",
        "CREATE INDEX {0}.speakers_by_recording ON speakers (recording)",
    ),
    "origins": (
        """CREATE TABLE {0}.origins (
        recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE, calibration TEXT NOT NULL,
        digest TEXT NOT NULL)""",
        """CREATE TABLE {0}.supplements (
        speaker INTEGER PRIMARY KEY REFERENCES speakers ON DELETE CASCADE, calibration TEXT NOT NULL,
        supplement BLOB NOT NULL, seconds REAL NOT NULL, embedding BLOB NOT NULL)""",
        """CREATE TABLE {0}.transcripts (
        id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL UNIQUE, recogniser TEXT NOT NULL,
        size INTEGER NOT NULL, modified INTEGER NOT NULL, duration REAL NOT NULL, words INTEGER NOT NULL,
        source TEXT NOT NULL, digest TEXT NOT NULL, recording BLOB, named INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX {0}.transcripts_by_recording ON transcripts (recording)",
        "CREATE INDEX {0}.transcripts_to_name ON transcripts (id) WHERE recording IS NOT NULL AND NOT named",
        """CREATE TABLE {0}.transcript_speakers (
        id INTEGER PRIMARY KEY AUTOINCREMENT, transcript INTEGER NOT NULL REFERENCES transcripts ON DELETE CASCADE,
        label TEXT, name TEXT, folded_name TEXT, person INTEGER REFERENCES people ON DELETE SET NULL,
        turns BLOB NOT NULL)""",
        "CREATE INDEX {0}.transcript_speakers_by_transcript ON transcript_speakers (transcript)",
        """CREATE TABLE {0}.paragraphs (
        id INTEGER PRIMARY KEY, start REAL NOT NULL, words TEXT NOT NULL, times BLOB NOT NULL)""",
        "CREATE VIRTUAL TABLE {0}.phrases USING fts5 (terms, joined_terms, tokenize = ascii, columnsize = 0)",
        "CREATE TABLE {0}.unwiped (id INTEGER PRIMARY KEY AUTOINCREMENT)",
        f"""CREATE TRIGGER {{0}}.words_go_with_their_speaker AFTER DELETE ON transcript_speakers BEGIN
        INSERT INTO unwiped SELECT NULL FROM paragraphs WHERE id = old.id << {PARAGRAPH_BITS};
        DELETE FROM paragraphs WHERE id {_PARAGRAPHS_OF_OLD};
        DELETE FROM phrases WHERE rowid {_PARAGRAPHS_OF_OLD}; END""",
    ),
    "tracks": (
        """CREATE TABLE {0}.tracks (
        transcript INTEGER NOT NULL REFERENCES transcripts ON DELETE CASCADE, channel INTEGER NOT NULL,
        name TEXT NOT NULL, digest TEXT NOT NULL, recording BLOB, PRIMARY KEY (transcript, channel))""",
        "CREATE INDEX {0}.tracks_by_recording ON tracks (recording)",
        """CREATE TABLE {0}.speaker_details (
        speaker INTEGER PRIMARY KEY REFERENCES transcript_speakers ON DELETE CASCADE, channel INTEGER,
        name_is_automatic INTEGER NOT NULL)""",
    ),
}
