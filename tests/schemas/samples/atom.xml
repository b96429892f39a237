<?xml version="1.0" encoding="UTF-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:arxiv="http://arxiv.org/schemas/atom">
  <title>Query</title>
  <entry>
    <id>http://arxiv.org/abs/2103.00001v3</id>
    <title>Naïve Bayes for
      spam filtering</title>
    <summary>We filter e-mail.</summary>
    <published>2021-03-24T10:00:00Z</published>
    <author><name>Jörg Müller</name></author>
    <arxiv:doi>10.5555/Mail.1</arxiv:doi>
    <category term="cs.LG"/>
  </entry>
  <entry><id>http://arxiv.org/abs/cs/0101002v1</id><title>Routing in sensor networks</title></entry>
</feed>
