<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE dblp SYSTEM "dblp.dtd">
<dblp>
<article key="journals/mail/M21"><author>J&ouml;rg M&uuml;ller</author><title>Na&iuml;ve Bayes for spam filtering</title>
<journal>Journal of Mail</journal><year>2021</year><ee>https://doi.org/10.5555/Mail.1</ee></article>
<www key="homepages/1"><author>Ada Okafor</author><title>Home Page</title></www>
<inproceedings key="conf/s/O19"><title>Routing in <i>sensor</i> networks</title><booktitle>Sensors</booktitle></inproceedings>
</dblp>
