<?xml version="1.0" encoding="UTF-8"?>
<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><ListRecords>
<record><header><identifier>oai:arXiv.org:2103.00001</identifier><datestamp>2021-03-25</datestamp></header>
<metadata><arXiv xmlns="http://arxiv.org/OAI/arXiv/"><id>2103.00001</id><created>2021-03-24</created>
<authors><author><keyname>Müller</keyname><forenames>Jörg</forenames></author></authors>
<title>Naïve Bayes for spam filtering</title><categories>cs.LG cs.CR</categories><abstract>We filter e-mail.</abstract></arXiv></metadata></record>
<record><header><identifier>oai:example.org:2</identifier><datestamp>2021-03-25</datestamp></header>
<metadata><oai_dc:dc xmlns:oai_dc="http://www.openarchives.org/OAI/2.0/oai_dc/" xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:title>Routing in sensor networks</dc:title><dc:creator>Okafor, Ada</dc:creator><dc:subject>ddc:004</dc:subject>
<dc:subject>routing</dc:subject><dc:date>2020-02-01T09:00:00Z</dc:date><dc:date>2019</dc:date>
<dc:description>Nodes sleep.</dc:description><dc:identifier>https://hdl.handle.net/1/2</dc:identifier></oai_dc:dc></metadata></record>
<record><header status="deleted"><identifier>oai:arXiv.org:2103.00001</identifier><datestamp>2021-03-26</datestamp></header></record>
</ListRecords></OAI-PMH>
