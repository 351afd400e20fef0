import os

from pelara.pipeline import logs


def test_a_long_log_keeps_its_start_and_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "KEPT_BYTES", 4)
    for text, expected in [
        ("0123456", "0123456"),
        ("0123456789", "0123\n[2 bytes left out]\n6789"),
    ]:
        source, sink = os.pipe()
        with logs.CappedLog(source, file := tmp_path / text) as log:
            for character in text:
                os.write(sink, character.encode())
                log.read()
        assert file.read_text() == expected
