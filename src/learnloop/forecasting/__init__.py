"""Forecasting one series or many, judged by rolling-origin backtests."""
