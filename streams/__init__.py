"""The Faust apps, the Kafka client tools and the web pages."""
