"""The baseline of `benchmarks.stream`: the same `Pipeline` in an agent that follows Faust's user guide.

It reads JSON, and has neither dead letters nor a delivery guarantee.
"""

import faust

from classifier.options import PipelineOptions
from classifier.pipeline import Pipeline
from schemas.codec import ENCODERS
from schemas.options import from_environment
from streams.kafka.settings import Settings

settings = from_environment(Settings)
pipeline = Pipeline(from_environment(PipelineOptions))
app = faust.App(settings.group, broker=f"kafka://{settings.broker[0]}", topic_disable_leader=True)
papers = app.topic(settings.input_topic, key_serializer="raw")
events = app.topic(settings.output_topic, key_serializer="raw", value_serializer="raw")


@app.agent(papers)
async def enrich_papers(stream):
    async for batch in stream.take(1000, within=0.1):
        for event in pipeline.enrich(batch):
            await events.send(key=event.id.encode(), value=ENCODERS["json"](event))


if __name__ == "__main__":
    app.main()
