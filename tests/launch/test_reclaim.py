from ach_hub.launch.reclaim import Reclaim

DAY = 86400


def test_no_server_is_stopped_before_its_warning_has_run():
    reclaim = Reclaim(idle_timeout=3600, warning=600)
    assert reclaim.is_due(idle=3800, watched_for=DAY)
    assert not reclaim.is_due(idle=3660, watched_for=DAY)
    assert not reclaim.is_due(idle=DAY, watched_for=600)
    assert not Reclaim(idle_timeout=0).is_due(idle=DAY, watched_for=DAY)
