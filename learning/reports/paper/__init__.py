"""What STARD-AI and TRIPOD+AI ask of a study beside its accuracy: who, and by what reference."""
