from insightflow.jobs.recovery import LostJobDetector


def test_a_job_is_lost_only_after_two_consecutive_scans_without_its_lock():
    detector = LostJobDetector()
    assert detector.find_lost_jobs(["a", "b"]) == []
    assert detector.find_lost_jobs(["b", "c"]) == ["b"]
    assert detector.find_lost_jobs(["a", "b", "c"]) == ["c"]


def test_a_trusted_first_scan_reports_every_job():
    detector = LostJobDetector(trust_first_scan=True)
    assert detector.find_lost_jobs(["b", "a"]) == ["b", "a"]
    assert detector.find_lost_jobs(["b", "a"]) == []
