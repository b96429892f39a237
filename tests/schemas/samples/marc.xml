<?xml version="1.0" encoding="UTF-8"?>
<collection xmlns="http://www.loc.gov/MARC21/slim">
<record><leader>00000nam a2200000 a 4500</leader>
<controlfield tag="001">17</controlfield><controlfield tag="003">XX-1</controlfield>
<controlfield tag="008">210324s2021    gw            000 0 eng d</controlfield>
<datafield tag="082" ind1="0" ind2="4"><subfield code="a">006.3/1</subfield><subfield code="2">23</subfield></datafield>
<datafield tag="100" ind1="1" ind2=" "><subfield code="a">Müller, Jörg,</subfield><subfield code="d">1970-</subfield></datafield>
<datafield tag="245" ind1="1" ind2="0"><subfield code="a">Naïve Bayes for spam filtering /</subfield><subfield code="c">J. Müller.</subfield></datafield>
<datafield tag="264" ind1=" " ind2="1"><subfield code="c">©2021.</subfield></datafield>
<datafield tag="520" ind1=" " ind2=" "><subfield code="a">We filter e-mail.</subfield></datafield>
<datafield tag="650" ind1=" " ind2="0"><subfield code="a">Machine learning.</subfield></datafield>
<datafield tag="653" ind1=" " ind2=" "><subfield code="a">spam</subfield></datafield>
</record>
<record><leader>00000nam a2200000 a 4500</leader><controlfield tag="001">18</controlfield>
<datafield tag="245" ind1="0" ind2="0"><subfield code="a">Routing :</subfield><subfield code="b">sensor networks.</subfield></datafield>
</record>
</collection>
