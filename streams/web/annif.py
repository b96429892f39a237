"""The suggestion and project calls of Annif's REST API, version 1. A loaded model is a project."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated
from urllib.parse import parse_qsl

from aiohttp import web
from msgspec import Meta, Struct

from classifier.pipeline import Pipeline
from classifier.topics.filters import get_uri
from schemas.errors import InvalidPaperError
from schemas.event import Emerging, Event, Topic
from schemas.limits import MAX_BYTES
from schemas.normalisation.normaliser import to_paper
from schemas.paper import Paper
from streams.web.errors import ApiError
from streams.web.job_process import JobProcess
from streams.web.routes import Route, parse_parameters, read_body, read_json_body, require_content_type

_PROJECT_KINDS = ("topics", "categories")
_FORM = "application/x-www-form-urlencoded"
_MAX_FORM_FIELDS = 100
_MAX_TITLE_LENGTH = 300
_TITLE_FIELD = "title"


class AnnifInfo(Struct):
    title: str
    version: str


class AnnifBackend(Struct):
    backend_id: str


class AnnifProject(Struct):
    """A loaded model. `project_id` is the name of its directory."""

    project_id: str
    name: str
    language: str
    backend: AnnifBackend
    vocab_language: str
    is_trained: bool = True
    metadata_fields: list[str] = []


class AnnifProjectList(Struct):
    projects: list[AnnifProject]


class SuggestOptions(Struct):
    limit: Annotated[int, Meta(ge=0, lt=1 << 31)] = 10
    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.0
    language: str = ""


class SuggestForm(SuggestOptions, kw_only=True):
    """Other `metadata_*` fields are accepted and ignored."""

    text: str
    metadata_title: str = ""


class SuggestDocument(Struct):
    text: str
    document_id: str | None = None
    metadata: dict[str, str] = {}


class SuggestBatch(Struct):
    documents: Annotated[list[SuggestDocument], Meta(max_length=32)]


class Suggestion(Struct):
    uri: str
    label: str
    notation: str | None
    score: float


class SuggestionList(Struct):
    """Subjects by descending score."""

    results: list[Suggestion]


class DocumentSuggestions(SuggestionList):
    document_id: str | None


class AnnifHandlers:
    """`job_process` classifies without the model's cut-off, because Annif's clients apply their own."""

    def __init__(self, pipeline: Pipeline, job_process: JobProcess) -> None:
        self._job_process = job_process
        self._projects: dict[str, AnnifProject] = {}
        """By model kind."""
        for kind in _PROJECT_KINDS:
            if bundle := pipeline.bundles.get(kind):
                language = bundle.strings.get("language", "en")
                self._projects[kind] = AnnifProject(
                    project_id=bundle.path.resolve().name,
                    name=f"paperwire {kind} {bundle.manifest.version}",
                    language=language,
                    backend=AnnifBackend("paperwire"),
                    vocab_language=language,
                    metadata_fields=[_TITLE_FIELD],
                )

    def get_routes(self) -> list[Route]:
        path, errors = "/v1/projects/{project_id}", (404, 415, 429)
        return [
            Route("GET", "/v1/", self.get_info, AnnifInfo),
            Route("GET", "/v1/projects", self.list_projects, AnnifProjectList),
            Route("GET", path, self.get_project, AnnifProject, errors=(404,)),
            Route(
                "POST",
                f"{path}/suggest",
                self.suggest_subjects,
                SuggestionList,
                body=SuggestForm,
                errors=errors,
                body_content_type=_FORM,
            ),
            Route(
                "POST",
                f"{path}/suggest-batch",
                self.suggest_batch,
                [DocumentSuggestions],
                SuggestOptions,
                SuggestBatch,
                errors,
            ),
        ]

    async def get_info(self, _: web.Request) -> AnnifInfo:
        """The name and version of this service."""
        return AnnifInfo("paperwire", version("paperwire"))

    async def list_projects(self, _: web.Request) -> AnnifProjectList:
        """The loaded topics and categories models, as Annif projects."""
        return AnnifProjectList(list(self._projects.values()))

    async def get_project(self, request: web.Request) -> AnnifProject:
        """One project."""
        return self._projects[self._find_kind(request)]

    async def suggest_subjects(self, request: web.Request) -> SuggestionList:
        """Suggest subjects for one text."""
        kind = self._find_kind(request)
        require_content_type(request, _FORM)
        try:
            body = (await read_body(request)).decode()
            fields = parse_qsl(body, keep_blank_values=True, errors="strict", max_num_fields=_MAX_FORM_FIELDS)
        except ValueError as error:
            raise ApiError(400, f"The body is not a UTF-8 form: {error}") from None
        form = parse_parameters(dict(fields), SuggestForm)
        document = SuggestDocument(form.text, metadata={_TITLE_FIELD: form.metadata_title})
        [suggestions] = await self._classify_documents(kind, [document], form)
        return SuggestionList(suggestions.results)

    async def suggest_batch(self, request: web.Request, options: SuggestOptions) -> list[DocumentSuggestions]:
        """Suggest subjects for up to 32 texts."""
        kind = self._find_kind(request)
        batch = await read_json_body(request, SuggestBatch, MAX_BYTES)
        return await self._classify_documents(kind, batch.documents, options)

    def _find_kind(self, request: web.Request) -> str:
        project_id = request.match_info["project_id"]
        for kind, project in self._projects.items():
            if project_id in (project.project_id, kind):
                return kind
        known_ids = ", ".join(project.project_id for project in self._projects.values())
        raise ApiError(404, f"There is no project {project_id!r}. The projects are: {known_ids}.")

    async def _classify_documents(
        self, kind: str, documents: Sequence[SuggestDocument], options: SuggestOptions
    ) -> list[DocumentSuggestions]:
        language = self._projects[kind].vocab_language
        if options.language not in ("", language):
            raise ApiError(
                400, f"language={options.language!r} is not supported: the labels are in {language!r}."
            )
        return await self._job_process.run(
            _suggest_in_child, kind, documents, options.limit, options.threshold
        )


def _suggest_in_child(
    pipeline: Pipeline, kind: str, documents: Sequence[SuggestDocument], limit: int, threshold: float
) -> list[DocumentSuggestions]:
    events = pipeline.enrich_records(documents, _convert_document, pipeline.build_events)
    responses = []
    for document, event in zip(documents, events, strict=True):
        if not isinstance(event, Event) and event.reason != "no_text":
            raise InvalidPaperError(event.reason, f"{event.place}: {event.detail}")
        suggestions = _list_suggestions(pipeline, kind, event) if isinstance(event, Event) else []
        results = [
            suggestion for suggestion in suggestions if suggestion.score > 0 and suggestion.score >= threshold
        ]
        results.sort(key=lambda suggestion: -suggestion.score)
        responses.append(DocumentSuggestions(results[:limit], document.document_id))
    return responses


def _convert_document(document: SuggestDocument) -> Paper:
    """Without a title in the metadata, a short first line that is followed by more text is the title."""
    title, abstract = document.metadata.get(_TITLE_FIELD, ""), document.text.strip()
    first_line, _, remainder = abstract.partition("\n")
    if not title and remainder and len(first_line) <= _MAX_TITLE_LENGTH:
        title, abstract = first_line, remainder
    return to_paper({"title": title, "abstract": abstract})


def _list_suggestions(pipeline: Pipeline, kind: str, event: Event) -> list[Suggestion]:
    if kind == "categories":
        return [
            Suggestion(
                f"https://arxiv.org/list/{category.id}/recent", category.label, category.id, category.score
            )
            for category in event.categories or ()
        ]
    # An emerging topic without a parent was mined from the training texts, and is not in the vocabulary.
    vocabulary = pipeline.vocabulary
    emerging = [
        topic
        for topic in event.emerging or ()
        if vocabulary.get_parents(vocabulary.find_rows(get_uri(topic))[0])
    ]
    topics: list[Topic | Emerging] = [*event.topics, *emerging]
    return [Suggestion(get_uri(topic), topic.label, None, topic.score) for topic in topics]
