from sales import quick_forecast, shops

from learnloop.forecasting.design import ForecastRecipe

_SHOPS = shops(2, 420)  # Over a year, so that boosting reads last year's values.
_RECIPE = ForecastRecipe(origins=2, rows=2000, rounds=(10, 10))

KEPT = {
    "forecaster": (
        lambda: quick_forecast(_SHOPS, series="shop", horizon=3, known="offer", method=_RECIPE),
        lambda forecaster: forecaster.predict(future=shops(2, 423)).drop("day"),
    )
}
