"""From arguments as the model wrote them to strict JSON, and checks that they have only one reading."""
