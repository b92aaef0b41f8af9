"""What every stage shares. Start with `stage.py`. Nothing outside this folder imports Faust."""
