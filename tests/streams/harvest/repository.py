"""A local OAI-PMH 2.0 repository, as strict about arguments as the protocol and arXiv's server are."""

import gzip
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from xml.sax.saxutils import escape

EARLIEST_DATE = "2005-09-16"


@dataclass
class RepositoryItem:
    title: str | None
    """None for a deleted record."""
    datestamp: str
    set: str = "cs"


class LocalRepository:
    """`faults` maps a request's number, from 1, to a function of the valid response body.

    It returns `(status, headers, body)`, or None to close the connection.
    """

    def __init__(self, record_count=0, page_size=10):
        self.items = {
            f"2401.{n:05}": RepositoryItem(f"Neural networks, part {n}", "2024-01-10")
            for n in range(record_count)
        }
        self.page_size, self.today = page_size, "2024-03-01"
        self.requests, self.headers, self.request_times, self.faults, self.tokens = [], [], [], {}, {}
        self.clock = time
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _OaiRequestHandler)
        self._server.repository = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/oai"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def wrap_response(self, content):
        return (
            '<?xml version="1.0" encoding="UTF-8"?><OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/">'
            f"<responseDate>{self.today}T08:00:00Z</responseDate><request>{self.url}</request>"
            f"{content}</OAI-PMH>"
        ).encode()

    def create_error(self, code):
        return self.wrap_response(f'<error code="{code}">no</error>')

    def handle_request(self, verb=None, **arguments):
        if verb == "Identify":
            return self.wrap_response(
                f"<Identify><earliestDatestamp>{EARLIEST_DATE}</earliestDatestamp></Identify>"
            )
        if verb == "ListMetadataFormats":
            formats = [
                f"<metadataFormat><metadataPrefix>{f}</metadataPrefix></metadataFormat>" for f in _FORMATS
            ]
            return self.wrap_response(f"<ListMetadataFormats>{''.join(formats)}</ListMetadataFormats>")
        if verb == "GetRecord":
            record = self._create_record(arguments["identifier"].split(":")[-1], arguments["metadataPrefix"])
            return self.wrap_response(f"<GetRecord>{record}</GetRecord>")
        if "resumptionToken" in arguments:
            if len(arguments) > 1:
                return self.create_error("badArgument")
            saved = self.tokens.get(arguments["resumptionToken"])
            return self._create_page(*saved) if saved else self.create_error("badResumptionToken")
        since, set_spec = arguments.get("from", EARLIEST_DATE), arguments.get("set")
        if len(since) != 10 or since < EARLIEST_DATE or set_spec not in (None, "cs", "math"):
            return self.create_error("badArgument")
        if arguments["metadataPrefix"] not in _FORMATS:
            return self.create_error("cannotDisseminateFormat")
        ids = [
            id for id, item in self.items.items() if item.datestamp >= since and set_spec in (None, item.set)
        ]
        return (
            self._create_page(ids, arguments["metadataPrefix"])
            if ids
            else self.create_error("noRecordsMatch")
        )

    def _create_page(self, ids, prefix):
        token = f"skip%3D{len(self.requests)}&a=b+c/d" if ids[self.page_size :] else ""
        self.tokens[token] = ids[self.page_size :], prefix
        records = "".join(self._create_record(id, prefix) for id in ids[: self.page_size])
        end = f'<resumptionToken expirationDate="{self.today}T23:59:59Z">{escape(token)}</resumptionToken>'
        return self.wrap_response(f"<ListRecords>{records}{end}</ListRecords>")

    def _create_record(self, id, prefix):
        item = self.items[id]
        header = f"<identifier>oai:arXiv.org:{id}</identifier><datestamp>{item.datestamp}</datestamp>"
        if item.title is None:
            return f'<record><header status="deleted">{header}</header></record>'
        metadata = _FORMATS[prefix].format(id=id, title=escape(item.title))
        return f"<record><header>{header}</header><metadata>{metadata}</metadata></record>"


_FORMATS = {
    "oai_dc": '<oai_dc:dc xmlns:oai_dc="http://www.openarchives.org/OAI/2.0/oai_dc/" '
    'xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>{title}</dc:title>'
    "<dc:creator>Okafor, Ada</dc:creator></oai_dc:dc>",
    "arXiv": '<arXiv xmlns="http://arxiv.org/OAI/arXiv/"><id>{id}</id><created>2024-01-09</created>'
    "<title>{title}</title><authors><author><keyname>Okafor</keyname>"
    "<forenames>Ada</forenames></author></authors></arXiv>",
    "arXivRaw": '<arXivRaw xmlns="http://arxiv.org/OAI/arXivRaw/"><id>{id}</id>'
    '<version version="v1"><date>Tue, 02 Jan 2024 10:00:00 GMT</date></version>'
    '<version version="v2"><date>Tue, 09 Jan 2024 10:00:00 GMT</date></version>'
    "<title>{title}</title><authors>Ada Okafor</authors></arXivRaw>",
}


class _OaiRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        repository = self.server.repository
        arguments = dict(parse_qsl(urlsplit(self.path).query))
        repository.requests.append(arguments)
        repository.headers.append(self.headers)
        repository.request_times.append(repository.clock.time())
        valid_body = repository.handle_request(**arguments)
        if fault := repository.faults.get(len(repository.requests)):
            response = fault(valid_body)
        elif "gzip" in self.headers.get("Accept-Encoding", ""):
            response = 200, {"Content-Encoding": "gzip"}, gzip.compress(valid_body)
        else:
            response = 200, {}, valid_body
        if response:
            status, headers, body = response
            self.send_response_only(status)
            for name, value in ({"Content-Type": "text/xml", "Content-Length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
