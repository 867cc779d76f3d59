import numpy as np
import pytest

from learnloop.forecasting import smoothing
from learnloop.forecasting.local import local_forecasts
from learnloop.forecasting.seasons import find_season

TIMES = np.arange(132)
WAVE = np.sin(2 * np.pi * TIMES / 12)


def smoothed(past, seasons, horizon, known=()):
    known = np.reshape(known, (len(known), len(past), past.shape[1] + horizon))
    forecasts, spread = local_forecasts(past, known, seasons, horizon)
    return forecasts[1], spread


@pytest.mark.parametrize("truth", [50 + TIMES + 9 * WAVE, 50 * 1.01**TIMES * (1 + 0.3 * WAVE), 9 * WAVE - 0.5 * TIMES])
@pytest.mark.parametrize("gaps", [[], [0, 1, 2, 40, 41, 77, 118]])
def test_trend_and_season_are_carried_on(truth, gaps):
    past = truth[None, :120].copy()
    past[0, gaps] = np.nan
    assert smoothed(past, (12,), 12)[0][0] == pytest.approx(truth[120:], abs=0.02 * np.ptp(truth))


def test_two_seasons_at_once():
    hours = np.arange(168 * 5)
    truth = 100 + 20 * np.sin(2 * np.pi * hours / 24) * np.where(hours % 168 >= 120, 0.2, 1)
    assert smoothed(truth[None, :-168], (24, 168), 168)[0][0] == pytest.approx(truth[-168:], abs=1)


def test_noise_is_given_no_season_and_the_right_spread():
    past = np.random.default_rng(0).normal(100, 5, (50, 120))
    forecasts, spread = smoothed(past, (12,), 12)
    assert np.abs(forecasts - 100).mean() < 1
    assert spread.mean() == pytest.approx(5, rel=0.15)


def test_a_random_walks_spread_grows_as_the_root_of_the_step():
    past = np.random.default_rng(0).normal(size=(50, 200)).cumsum(axis=1)
    assert smoothed(past, (), 16)[1].mean(axis=0) == pytest.approx(np.sqrt(np.arange(1, 17)), rel=0.15)


def test_a_known_column_has_its_effect_and_a_useless_one_has_none():
    rng = np.random.default_rng(0)
    offer, noise = rng.random(132) < 0.3, rng.normal(size=132)
    truth = 50 + 9 * WAVE - 20 * offer
    past = truth[None, :120] + rng.normal(0, 0.5, 120)
    assert smoothed(past, (12,), 12, [offer, noise])[0][0] == pytest.approx(truth[120:], abs=1.5)


def test_theta_is_simple_smoothing_with_half_the_slope():
    theta = smoothing.smooth(3.0 * TIMES[None], 4).forecasts[1, 0]
    assert theta == pytest.approx(3 * TIMES[-1] + 1.5 * np.arange(1, 5), abs=0.01)


def test_a_series_is_forecast_alike_alone_and_among_longer_ones():
    past = np.random.default_rng(0).lognormal(3, 0.2, (3, 120)) + 5 * WAVE[:120]
    past[0, :50] = np.nan
    assert smoothed(past, (12,), 6)[0][0] == pytest.approx(smoothed(past[:1, 49:], (12,), 6)[0][0], rel=1e-4)


@pytest.mark.parametrize("season", [2, 5, 7, 12, 30])
def test_a_season_is_found_where_no_calendar_gives_one(season):
    rng = np.random.default_rng(season)
    pattern = np.sin(2 * np.pi * (np.arange(300) + 0.3) / season)
    assert find_season((5 * pattern + 0.1 * np.arange(300) + rng.normal(size=300))[None]) == (season,)


def test_no_season_is_found_in_noise_or_a_random_walk():
    noise = np.random.default_rng(0).normal(size=(40, 1, 200))
    assert sum(bool(find_season(each)) for each in (*noise, *noise.cumsum(axis=2))) <= 2
